"""The XML Schema for FML, and JSON Schemas for what the commands print."""
