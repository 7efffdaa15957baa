# yaml-language-server: $schema=../../docs/job.schema.json
model: llama-3.1-8b
sequence_length: 4096
global_batch: 32
parallel: {tp: 2, pp: 2}
