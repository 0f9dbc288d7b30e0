# `python -m scripts.contract` writes this file.
asyncapi: 3.0.0
info:
  title: shapecrawl
  version: 0.1.0
  description: The Kafka topics of a cluster. SHAPECRAWL_PREFIX goes before each address. docs/reference/topics.md
    is the guide.
defaultContentType: application/json
channels:
  urls.todo:
    address: urls.todo
    summary: URLs to fetch now, and seeds from anyone.
    messages:
      Task:
        summary: One URL to fetch now. Without `visit` it is a seed, which is queued like any link.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.urls.todo
            content-type:
              type: string
              const: application/json
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
        payload:
          $ref: ./json/urls.todo.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 284668fc6660a5298360bcae2a6a55e4
            ce_source: shapecrawl
            ce_type: shapecrawl.urls.todo
            content-type: application/json
            ce_subject: https://example.org/signs
            ce_crawl: signs
            ce_visit: '0'
          payload:
            url: https://example.org/signs
            crawl: signs
            visit: 0
            revision: 1
            kind: page
            delay: 1.0
            at_once: 1
            not_before: 0.0
            expires: 1790000060.0
            text: ''
            sheet: false
            ask_sitemaps: false
      Seed:
        summary: A seed from anyone, with any key and no headers. It must have no `visit`.
        payload:
          $ref: ./json/urls.todo.json
        examples:
        - payload:
            url: https://example.org/
            crawl: signs
      BareSeed:
        summary: A URL alone, as a seed of the crawl `default`.
        contentType: text/plain
        payload:
          type: string
        examples:
        - payload: https://example.org/
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  pages.raw:
    address: pages.raw
    summary: Fetched pages and sitemaps.
    messages:
      RawPage:
        summary: A fetched page or sitemap. The record's value is the body.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.pages.raw
            content-type:
              type: string
              const: application/octet-stream
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/pages.raw.json describes it.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/pages.raw.json
        bindings:
          kafka:
            key:
              type: string
              description: URL
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: db086e00770568a39ae0afe0ce8a0158
            ce_source: shapecrawl
            ce_type: shapecrawl.pages.raw
            content-type: application/octet-stream
            ce_subject: https://example.org/signs
            ce_crawl: signs
            ce_visit: '0'
            ce_event: '{"url":"https://example.org/signs","crawl":"signs","visit":0,"revision":1,"kind":"page","fetch":{"at":1790000000.0,"seconds":0.12,"http_status":200,"content_type":"text/html","size":2140,"etag":"\"7f\""},"sheet":false}'
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
  images.found:
    address: images.found
    summary: Fetched and added images.
    messages:
      FoundImage:
        summary: A fetched or added image that passed the filters. The record's value is the file.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.images.found
            content-type:
              type: string
              const: application/octet-stream
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/images.found.json describes it.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/images.found.json
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 4cbf7dad731021a82f9f6a5afb3e9d37
            ce_source: shapecrawl
            ce_type: shapecrawl.images.found
            content-type: application/octet-stream
            ce_subject: https://example.org/give-way.png
            ce_crawl: signs
            ce_visit: '0'
            ce_event: '{"url":"https://example.org/give-way.png","crawl":"signs","visit":0,"revision":1,"sha256":"50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c","format":"png","width":120,"height":100,"fetch":{"at":1790000001.0,"seconds":0.08,"http_status":200,"content_type":"image/png","size":1893},"page":"https://example.org/signs","text":"Give
              way","path":"","best_outlines":false}'
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
  pages.parsed:
    address: pages.parsed
    summary: Each page's text, links and images.
    messages:
      ParsedPage:
        summary: What a page holds. A large result comes in parts, and the last one closes the visit.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.pages.parsed
            content-type:
              type: string
              const: application/json
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
        payload:
          $ref: ./json/pages.parsed.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 7b2de9424c0517f5f38a3c6a700a0b27
            ce_source: shapecrawl
            ce_type: shapecrawl.pages.parsed
            content-type: application/json
            ce_subject: https://example.org/signs
            ce_crawl: signs
            ce_visit: '0'
          payload:
            url: https://example.org/signs
            crawl: signs
            visit: 0
            revision: 1
            fetch:
              at: 1790000000.0
              seconds: 0.12
              http_status: 200
              content_type: text/html
              size: 2140
              etag: '"7f"'
            part: 0
            last: true
            kind: page
            login: false
            title: Road signs
            text: Road signs. A triangle on its tip means give way.
            keywords:
            - signs
            - triangle
            matches: false
            subject: ''
            links:
            - url: https://example.org/old
              text: Older signs
              score: 0.0
              context: 0.0
            images:
            - url: https://example.org/give-way.png
              alt: Give way
              caption: ''
              title: ''
              nearby: ''
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  shapes.extracted:
    address: shapes.extracted
    summary: Each image's outlines.
    messages:
      ExtractedShapes:
        summary: An image's outlines, the main one first.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.shapes.extracted
            content-type:
              type: string
              const: application/json
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
        payload:
          $ref: ./json/shapes.extracted.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: bc6028e8949a64654fcfbd975a86c606
            ce_source: shapecrawl
            ce_type: shapecrawl.shapes.extracted
            content-type: application/json
            ce_subject: https://example.org/give-way.png
            ce_crawl: signs
            ce_visit: '0'
          payload:
            url: https://example.org/give-way.png
            crawl: signs
            visit: 0
            revision: 1
            sha256: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
            format: png
            width: 120
            height: 100
            fetch:
              at: 1790000001.0
              seconds: 0.08
              http_status: 200
              content_type: image/png
              size: 1893
            page: https://example.org/signs
            text: Give way
            path: ''
            faces: []
            objects: []
            shapes:
            - polygon:
              - - 8.0
                - 6.0
              - - 112.0
                - 6.0
              - - 60.0
                - 94.0
              holes:
              - - - 30.0
                  - 18.0
                - - 90.0
                  - 18.0
                - - 60.0
                  - 70.0
              confidence: 0.98
              method: ''
            descriptors:
              colour:
                version: 1
                values:
                - 0.6
                - 0.0
                - 0.8
            thumbnail: ''
            blurred: false
            outline_level: fine
            preview: ''
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  urls.status:
    address: urls.status
    summary: All other news of a URL.
    messages:
      UrlStatus:
        summary: All news of a URL other than a parsed page or a traced image.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
              - shapecrawl/dead-letters
            ce_type:
              type: string
              const: shapecrawl.urls.status
            content-type:
              type: string
              const: application/json
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
        payload:
          $ref: ./json/urls.status.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: a7913a6dfd3c1cd80f945b503ea93fa4
            ce_source: shapecrawl
            ce_type: shapecrawl.urls.status
            content-type: application/json
            ce_subject: https://example.org/old
            ce_crawl: signs
            ce_visit: '0'
          payload:
            url: https://example.org/old
            crawl: signs
            visit: 0
            revision: 1
            outcome: redirected
            at: 1790000002.0
            reason: ''
            detail: ''
            fetch:
              at: 1790000002.0
              seconds: 0.05
              http_status: 301
              content_type: ''
              size: 0
            location: https://example.org/archive
            ask_again: false
            retry: false
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  images.indexed:
    address: images.indexed
    summary: Each image as it now stands.
    messages:
      IndexedImage:
        summary: An image as it now stands. A record with no value says that the image has left.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.images.indexed
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/images.indexed.json
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: baece0adfaa05d03d5595a70500e9691
            ce_source: shapecrawl
            ce_type: shapecrawl.images.indexed
            content-type: application/json
          payload:
            faces: []
            objects: []
            sha256: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
            format: png
            width: 120
            height: 100
            urls:
            - https://example.org/give-way.png
            pages:
            - https://example.org/signs
            crawls:
            - signs
            text: Give way
            shapes:
            - polygon:
              - - 8.0
                - 6.0
              - - 112.0
                - 6.0
              - - 60.0
                - 94.0
              holes:
              - - - 30.0
                  - 18.0
                - - 90.0
                  - 18.0
                - - 60.0
                  - 70.0
              confidence: 0.98
              method: ''
            changed_at: 1790000002.0
            licences: []
            reserved: []
      Tombstone:
        summary: The image has left. The record has a key, but no value and no headers.
        payload:
          type: 'null'
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - compact
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  images.todo:
    address: images.todo
    summary: Work on stored images.
    messages:
      ImageJob:
        summary: One thing to do with one image. The record's value is its file, or a smaller copy if none is kept.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.images.todo
            content-type:
              type: string
              const: application/octet-stream
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/images.todo.json describes it.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/images.todo.json
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 475b286cf9746e75640ddfcbc463170a
            ce_source: shapecrawl
            ce_type: shapecrawl.images.todo
            content-type: application/octet-stream
            ce_event: '{"sha256":"50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c","job":"embedding","version":"google/siglip-base-patch16-224","asked_at":1790000002.0,"width":120,"height":100,"of_subject":false}'
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
  images.enriched:
    address: images.enriched
    summary: The results of that work.
    messages:
      Enrichment:
        summary: What a job found. Only the fields of that job are present.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.images.enriched
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/images.enriched.json
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 39baedab94e0e13510b635d559e7de12
            ce_source: shapecrawl
            ce_type: shapecrawl.images.enriched
            content-type: application/json
          payload:
            sha256: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
            job: embedding
            version: google/siglip-base-patch16-224
            asked_at: 1790000002.0
            problem: ''
            embedding:
              model: google/siglip-base-patch16-224
              vector: zThmOg==
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  pages.unrendered:
    address: pages.unrendered
    summary: Pages whose scripts are to be run.
    messages:
      UnrenderedPage:
        summary: A fetched page whose scripts are to be run. The record's value is the body.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.pages.unrendered
            content-type:
              type: string
              const: application/octet-stream
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/pages.unrendered.json describes it.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/pages.unrendered.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 50066574c11d2212aa5f40c62ca93ee7
            ce_source: shapecrawl
            ce_type: shapecrawl.pages.unrendered
            content-type: application/octet-stream
            ce_subject: https://example.org/signs
            ce_crawl: signs
            ce_visit: '0'
            ce_event: '{"url":"https://example.org/signs","crawl":"signs","visit":0,"revision":1,"kind":"page","fetch":{"at":1790000000.0,"seconds":0.12,"http_status":200,"content_type":"text/html","size":2140,"etag":"\"7f\""},"sheet":false,"expires":1790000300.0}'
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
  resources.todo:
    address: resources.todo
    summary: What those pages ask for.
    messages:
      ResourceRequest:
        summary: A script, a sheet, a frame or data that a page asks for. It is no visit, and is not stored.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.resources.todo
            content-type:
              type: string
              const: application/json
            ce_subject:
              type: string
              description: The event's `url`.
            ce_crawl:
              type: string
              description: The event's `crawl`.
            ce_visit:
              type: string
              pattern: ^[0-9]+$
              description: The event's `visit`, if it has one.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_subject
          - ce_crawl
        payload:
          $ref: ./json/resources.todo.json
        bindings:
          kafka:
            key:
              type: string
              description: host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 583cd2a36d55c4b705da346dc713732f
            ce_source: shapecrawl
            ce_type: shapecrawl.resources.todo
            content-type: application/json
            ce_subject: https://example.org/app.js
            ce_crawl: signs
          payload:
            url: https://example.org/app.js
            crawl: signs
            revision: 1
            resource:
              id: 5f1c
              reply_to: example.org
              origin: ''
              headers:
                accept: '*/*'
              frame: false
              directives: []
            expires: 1790000120.0
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  resources.fetched:
    address: resources.fetched
    summary: The answers to those requests.
    messages:
      ResourceReply:
        summary: The answer to one request. The record's value is the body.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.resources.fetched
            content-type:
              type: string
              const: application/octet-stream
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/resources.fetched.json describes it.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/resources.fetched.json
        bindings:
          kafka:
            key:
              type: string
              description: the page's host
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 1238a253bfb00475493e97223ea52e73
            ce_source: shapecrawl
            ce_type: shapecrawl.resources.fetched
            content-type: application/octet-stream
            ce_event: '{"id":"5f1c","http_status":200,"headers":{"content-type":"text/javascript"},"reason":"","detail":"","retry":false}'
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
  watches.reports:
    address: watches.reports
    summary: What watchers found and sent.
    messages:
      WatchReport:
        summary: What a watcher has done, for the indexer to store.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.watches.reports
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/watches.reports.json
        bindings:
          kafka:
            key:
              type: string
              description: any
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 6c121304058c535a705eacd826095973
            ce_source: shapecrawl
            ce_type: shapecrawl.watches.reports
            content-type: application/json
          payload:
            at: 1790000000.0
            finds: []
            settled: []
            parked: {}
            calls:
            - match: 9c1e5a7b3d204f68a1b2c3d4
              attempt: 1
              problem: ''
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  watches.matched:
    address: watches.matched
    summary: Each match of a watch.
    messages:
      WatchMatch:
        summary: A new image that matches a watch, or a new page that shows one. Also the body of a webhook's call.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.watches.matched
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/watches.matched.json
        bindings:
          kafka:
            key:
              type: string
              description: SHA-256
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: ce546508c6e4a97d7d6891cbfdf643a4
            ce_source: shapecrawl
            ce_type: shapecrawl.watches.matched
            content-type: application/json
          payload:
            id: 9c1e5a7b3d204f68a1b2c3d4
            watch: triangles
            sha256: 50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c
            score: 0.97
            url: https://example.org/give-way.png
            page: https://example.org/signs
            crawl: signs
            text: Give way
            format: png
            width: 120
            height: 100
            at: 1790000000.0
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  crawls.config:
    address: crawls.config
    summary: Each crawl's settings.
    messages:
      CrawlConfig:
        summary: A crawl as it now stands. Revision 0 is a crawl that nobody configured.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.crawls.config
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/crawls.config.json
        bindings:
          kafka:
            key:
              type: string
              description: crawl name
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 8e251ba7d93dcaff7e10b1e2f11fce7e
            ce_source: shapecrawl
            ce_type: shapecrawl.crawls.config
            content-type: application/json
          payload:
            name: signs
            revision: 1
            state: running
            settings:
              scope: host
              max_pages: 500
              delay: 1.0
              images: true
              min_size: 32
              outlines: fine
              best_outlines: false
              faces: false
              detectors: []
              render: 'off'
              topic: ''
              like: []
              like_images: []
              sight: true
              sample: true
              focus: 32
              include: []
              exclude: []
              sitemaps: true
              ascend: false
              drop_www: false
              drop_index: false
              formats: []
              min_revisit: 600.0
              policy: freshness
              discovery_share: 0.5
            changed_at: 1789999999.0
            started_at: 0.0
            deleted_revision: 0
    bindings:
      kafka:
        partitions: 1
        topicConfiguration:
          cleanup.policy:
          - compact
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  index.commands:
    address: index.commands
    summary: Requests to the indexer.
    messages:
      Command:
        summary: A request to the indexer that owns the subject.
        contentType: application/json
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.index.commands
            content-type:
              type: string
              const: application/json
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
        payload:
          $ref: ./json/index.commands.json
        bindings:
          kafka:
            key:
              type: string
              description: subject
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 90fb3c3b2f50737b1bc14a8c10f87751
            ce_source: shapecrawl
            ce_type: shapecrawl.index.commands
            content-type: application/json
          payload:
            action: slow
            subject: example.org
            at: 1790000005.0
            delay: 10.0
            withdraw: false
            image: false
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 1048576
        bindingVersion: 0.5.0
  dead.letters:
    address: dead.letters
    summary: Records that could not be handled.
    messages:
      DeadLetter:
        summary: Where a record came from and why it failed. The record's key and value are the original's.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            ce_specversion:
              type: string
              const: '1.0'
            ce_id:
              type: string
              pattern: ^[0-9a-f]{32}$
              description: The same each time the event is produced.
            ce_source:
              type: string
              enum:
              - shapecrawl
            ce_type:
              type: string
              const: shapecrawl.dead.letters
            content-type:
              type: string
              const: application/octet-stream
            ce_event:
              type: string
              contentMediaType: application/json
              description: The event, as json/dead.letters.json describes it.
          required:
          - ce_specversion
          - ce_id
          - ce_source
          - ce_type
          - content-type
          - ce_event
        payload:
          type: string
          format: binary
        x-event:
          $ref: ./json/dead.letters.json
        bindings:
          kafka:
            key:
              type:
              - string
              - 'null'
              description: original key
            bindingVersion: 0.5.0
        examples:
        - headers:
            ce_specversion: '1.0'
            ce_id: 7d6e5c6bdfacfd4f537aad953acf649f
            ce_source: shapecrawl
            ce_type: shapecrawl.dead.letters
            content-type: application/octet-stream
            ce_event: '{"topic":"pages.raw","partition":3,"offset":41,"service":"parser","reason":"worker_lost","detail":"it
              took more than 30 s (SHAPECRAWL_WORK_TIMEOUT)","at":1790000033.0,"headers":{"ce_subject":"https://example.org/archive","ce_crawl":"signs","ce_visit":"0"}}'
    bindings:
      kafka:
        partitions: 1
        topicConfiguration:
          cleanup.policy:
          - delete
          max.message.bytes: 16777216
        bindingVersion: 0.5.0
operations:
  send.urls.todo:
    action: send
    channel:
      $ref: '#/channels/urls.todo'
    messages:
    - $ref: '#/channels/urls.todo/messages/Task'
  send.pages.raw:
    action: send
    channel:
      $ref: '#/channels/pages.raw'
    messages:
    - $ref: '#/channels/pages.raw/messages/RawPage'
  send.images.found:
    action: send
    channel:
      $ref: '#/channels/images.found'
    messages:
    - $ref: '#/channels/images.found/messages/FoundImage'
  send.pages.parsed:
    action: send
    channel:
      $ref: '#/channels/pages.parsed'
    messages:
    - $ref: '#/channels/pages.parsed/messages/ParsedPage'
  send.shapes.extracted:
    action: send
    channel:
      $ref: '#/channels/shapes.extracted'
    messages:
    - $ref: '#/channels/shapes.extracted/messages/ExtractedShapes'
  send.urls.status:
    action: send
    channel:
      $ref: '#/channels/urls.status'
    messages:
    - $ref: '#/channels/urls.status/messages/UrlStatus'
  send.images.indexed:
    action: send
    channel:
      $ref: '#/channels/images.indexed'
    messages:
    - $ref: '#/channels/images.indexed/messages/IndexedImage'
    - $ref: '#/channels/images.indexed/messages/Tombstone'
  send.images.todo:
    action: send
    channel:
      $ref: '#/channels/images.todo'
    messages:
    - $ref: '#/channels/images.todo/messages/ImageJob'
  send.images.enriched:
    action: send
    channel:
      $ref: '#/channels/images.enriched'
    messages:
    - $ref: '#/channels/images.enriched/messages/Enrichment'
  send.pages.unrendered:
    action: send
    channel:
      $ref: '#/channels/pages.unrendered'
    messages:
    - $ref: '#/channels/pages.unrendered/messages/UnrenderedPage'
  send.resources.todo:
    action: send
    channel:
      $ref: '#/channels/resources.todo'
    messages:
    - $ref: '#/channels/resources.todo/messages/ResourceRequest'
  send.resources.fetched:
    action: send
    channel:
      $ref: '#/channels/resources.fetched'
    messages:
    - $ref: '#/channels/resources.fetched/messages/ResourceReply'
  send.watches.reports:
    action: send
    channel:
      $ref: '#/channels/watches.reports'
    messages:
    - $ref: '#/channels/watches.reports/messages/WatchReport'
  send.watches.matched:
    action: send
    channel:
      $ref: '#/channels/watches.matched'
    messages:
    - $ref: '#/channels/watches.matched/messages/WatchMatch'
  send.crawls.config:
    action: send
    channel:
      $ref: '#/channels/crawls.config'
    messages:
    - $ref: '#/channels/crawls.config/messages/CrawlConfig'
  send.index.commands:
    action: send
    channel:
      $ref: '#/channels/index.commands'
    messages:
    - $ref: '#/channels/index.commands/messages/Command'
  send.dead.letters:
    action: send
    channel:
      $ref: '#/channels/dead.letters'
    messages:
    - $ref: '#/channels/dead.letters/messages/DeadLetter'
  receive.seeds:
    action: receive
    channel:
      $ref: '#/channels/urls.todo'
    messages:
    - $ref: '#/channels/urls.todo/messages/Seed'
    - $ref: '#/channels/urls.todo/messages/BareSeed'
