"""The published contract of the events: JSON Schemas, examples and AsyncAPI, made from the models."""
