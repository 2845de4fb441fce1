"""What /metrics reports about the platforms."""

from prometheus_client import Counter, Gauge, Histogram

EVENTS = Counter("chinwag_events", "Events committed", ["platform"])
SHED = Counter("chinwag_events_shed", "Events left unanswered in a flood", ["platform"])
WAITING = Gauge("chinwag_events_waiting", "Events waiting for an answer", ["platform"])
SENDS = Counter("chinwag_sends", "Attempts to send a reply", ["platform", "outcome"])
ERRORS = Counter("chinwag_errors", "Events that failed unexpectedly", ["platform"])
ANSWER_SECONDS = Histogram(
    "chinwag_answer_seconds", "From an event's commit to its answer's delivery", ["platform"]
)
