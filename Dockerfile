FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/shapecrawl \
    && pip --python /opt/shapecrawl install --no-cache-dir --constraint constraints.txt ".[parquet,warc]"

FROM python:3.13-slim
# Text in an SVG draws as nothing without a font.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fontconfig-config fonts-dejavu-core fonts-liberation \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home shapecrawl && install -d -o shapecrawl -g shapecrawl /data
COPY --from=build /opt/shapecrawl /opt/shapecrawl
ENV PATH=/opt/shapecrawl/bin:$PATH \
    SHAPECRAWL_DATA=/data
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001
WORKDIR /data
ENTRYPOINT ["shapecrawl"]
CMD ["--help"]
