"""The bus between services: its interface, in memory and on Kafka."""
