"""Rules of the web and of words: URLs, robots directives, terms and relevance. No I/O."""
