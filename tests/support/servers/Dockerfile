# Stands in for the official postgres and nats images, as far as deploy/compose.yaml relies on them.
# The chaos test also cuts hosts off with its nftables.
ARG BASE
FROM ${BASE}
RUN mkdir -p /etc/postgresql-common \
    && echo 'create_main_cluster = false' > /etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nats-server nftables postgresql \
    && ln -sf /usr/lib/postgresql/*/bin/* /usr/local/bin/ \
    && useradd --uid 10001 --no-log-init muster \
    && install -d -m 1777 /var/lib/postgresql/data /var/run/postgresql \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
ENV PGDATA=/var/lib/postgresql/data
COPY docker-entrypoint.sh /usr/local/bin/
ENTRYPOINT ["docker-entrypoint.sh"]
