# Joey NMT's GRU. The benchmark adds the paths, the device and Chinwag's widths.
name: peer
fp16: true  # on a CPU, Joey NMT turns this off
data:
  src: {lang: src, level: word}
  trg: {lang: trg, level: word, max_length: 50}  # it has no bucketing, so long rows pad the rest
training:
  optimizer: adam
  adam_betas: [0.9, 0.98]
  learning_rate: 0.002
  learning_rate_min: 0
  scheduling: exponential  # required, but the benchmark sets the rate at each step
  clip_grad_norm: 1.0
  batch_size: 32
  normalization: tokens
  epochs: 1000
  validation_freq: 1000000  # the benchmark validates, off the clock
testing: {}
model:
  initializer: xavier_uniform
  embed_initializer: normal
  embed_init_weight: 0.3
  tied_embeddings: true
  encoder: {type: recurrent, rnn_type: gru, bidirectional: true, num_layers: 1}
  decoder:
    type: recurrent
    rnn_type: gru
    num_layers: 1
    attention: luong
    input_feeding: false
    init_hidden: bridge
