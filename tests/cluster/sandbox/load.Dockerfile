# Runs the load generator. The default command makes it a pod's pause container.
FROM scratch
COPY . /
ENTRYPOINT ["/load"]
CMD ["repeat", "sleep", "1000"]
