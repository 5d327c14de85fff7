FROM python:3.11-slim AS wheel
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheels .

FROM python:3.11-slim
COPY constraints.txt /tmp/
COPY --from=wheel /wheels /tmp/wheels
RUN pip install --no-cache-dir --constraint /tmp/constraints.txt /tmp/wheels/*.whl \
    && useradd --uid 10001 --create-home alloyloop \
    && install -d -o alloyloop /data
USER 10001
ENV ALLOYLOOP_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["alloyloop"]
CMD ["serve", "--host", "0.0.0.0"]
