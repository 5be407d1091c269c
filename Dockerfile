FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
# For example, --build-arg EXTRAS=oidc
ARG EXTRAS=""
RUN python -m venv /opt/tellwell \
    && /opt/tellwell/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --home-dir /var/lib/tellwell --shell /usr/sbin/nologin tellwell \
    && install -d -o tellwell -g tellwell -m 0700 /var/lib/tellwell
COPY --from=build /opt/tellwell /opt/tellwell
ENV PATH=/opt/tellwell/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    TELLWELL_STATE_DIR=/var/lib/tellwell \
    TELLWELL_API_HOST=0.0.0.0 \
    TELLWELL_CONSOLE_HOST=0.0.0.0 \
    TELLWELL_GATEWAY_HOST=0.0.0.0 \
    TELLWELL_GATEWAY_PORT=8082
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /var/lib/tellwell
EXPOSE 8080 8082 8501
# The API, the gateway and the console each answer. The empty ProxyHandler keeps HTTP_PROXY out of it.
HEALTHCHECK --interval=15s --timeout=10s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as u; [u.build_opener(u.ProxyHandler({})).open(f'http://127.0.0.1:{port}/health', timeout=3) for port in (8080, 8082, 8501)]"]
ENTRYPOINT ["tellwell"]
CMD ["up"]
