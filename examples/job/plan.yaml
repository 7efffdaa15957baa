# yaml-language-server: $schema=../../docs/job.schema.json
# A job without a layout, for weft plan.
model: llama-3.1-8b
sequence_length: 4096
global_batch: 32
