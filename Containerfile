# podman build -t thermite .    docs/install.md says how to run it.
FROM debian:12 AS build
COPY . /thermite
RUN /thermite/scripts/package

FROM debian:12
COPY --from=build /thermite/build/packages/*.deb /tmp/
RUN apt-get update && apt-get install -y /tmp/*.deb && rm -rf /tmp/*.deb /var/lib/apt/lists/* \
  && useradd --create-home --home-dir /var/lib/thermite --uid 1000 thermite
USER 1000
WORKDIR /var/lib/thermite
ENV HOME=/var/lib/thermite THERMITE_DATA=/var/lib/thermite/data THERMITE_LISTEN=0.0.0.0:7460
VOLUME /var/lib/thermite
EXPOSE 7460
ENTRYPOINT ["thermited"]
CMD ["serve"]
