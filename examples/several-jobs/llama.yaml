# yaml-language-server: $schema=../../docs/job.schema.json
model: llama-3.1-8b
sequence_length: 1024
global_batch: 16
parallel: {tp: 2}
