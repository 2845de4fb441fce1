FROM python:3.11-slim AS build
# cpu or cuda
ARG DEVICE=cpu
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/chinwag/bin:$PATH
WORKDIR /src

# torch is most of the image, so it has a layer that outlives changes to the source.
COPY constraints.txt .
RUN python -m venv /opt/chinwag \
    && torch=$(grep '^torch==' constraints.txt) \
    && if [ "$DEVICE" = cuda ]; then pip install --constraint constraints.txt "$torch"; else \
        pip install --no-deps "$torch+cpu" 2>/dev/null \
        || pip install --no-deps "$torch+cpu" --index-url https://download.pytorch.org/whl/cpu; \
    fi
COPY . .
RUN pip install --constraint constraints.txt . \
    && rm -rf /opt/chinwag/lib/python*/site-packages/torch/include \
        /opt/chinwag/lib/python*/site-packages/torch/test

FROM python:3.11-slim
RUN useradd --uid 1000 --create-home chinwag \
    && install --directory --owner chinwag --group chinwag --mode 700 /data /key
COPY --from=build /opt/chinwag /opt/chinwag
ENV PATH=/opt/chinwag/bin:$PATH PYTHONUNBUFFERED=1 CHINWAG_HOME=/data CHINWAG_KEY_FILE=/key/key
USER 1000
WORKDIR /home/chinwag
VOLUME ["/data", "/key"]
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD python -c "from http.client import HTTPConnection as C; c = C('127.0.0.1', ${CHINWAG_HEALTH_PORT:-8377}); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"
ENTRYPOINT ["chinwag"]
CMD ["serve"]
