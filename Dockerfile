FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
# The embedder and search need `--build-arg EXTRAS=parquet,warc,models` to use models.
ARG EXTRAS=parquet,warc
# A further package index, such as PyTorch's own with its small build for CPUs.
ARG TORCH_INDEX=
RUN python -m venv --without-pip /opt/shapecrawl \
    && PIP_EXTRA_INDEX_URL="$TORCH_INDEX" \
    pip --python /opt/shapecrawl install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM build AS build-renderer
RUN pip --python /opt/shapecrawl install --no-cache-dir --constraint constraints.txt ".[render]"

FROM python:3.13-slim AS base
# Text in an SVG draws as nothing without a font.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fontconfig-config fonts-dejavu-core fonts-liberation \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home shapecrawl && install -d -o shapecrawl -g shapecrawl /data /cache
COPY --from=build /opt/shapecrawl /opt/shapecrawl
ENV PATH=/opt/shapecrawl/bin:$PATH \
    HF_HOME=/cache \
    SHAPECRAWL_DATA=/data
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001
WORKDIR /data
ENTRYPOINT ["shapecrawl"]
CMD ["--help"]

# `--target renderer` builds the renderer's image.
FROM base AS renderer
USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-renderer /opt/shapecrawl /opt/shapecrawl
USER 10001

# Last, so that it is what a build without a target gives.
FROM base
