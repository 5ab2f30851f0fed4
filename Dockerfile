FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p kordon

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home kordon \
    && install -d -m 700 -o kordon /var/lib/kordon
COPY --from=build /source/target/release/kordon /usr/local/bin/kordon
USER 10001
ENV KORDON_HOME=/var/lib/kordon
VOLUME /var/lib/kordon
EXPOSE 7465 9465
ENTRYPOINT ["kordon"]
CMD ["serve", "--listen", "0.0.0.0:7465"]
