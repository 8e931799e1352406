# Added to the matrix of the project whose pin is source.yaml. Later commits mend each of these.
gate:
  known_limits:
    de3ff815ea7d559ee917f063901b8986f038abc6:
      loud-f16/*: this commit rounds the activations for F16 weights to half precision
      llama-f32/220tokens-*: &sums this commit's flash attention sums in half precision
      llama-f16/220tokens-*: *sums
      deep-f32/*-flash-*: *sums
      conformer: this commit's spectrogram has a periodic window, and another floor, than the model's
