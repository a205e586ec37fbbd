name: ${RUN}
sources:
  in: {topic: elected}
sinks:
  - topic: ${RUN}.out
