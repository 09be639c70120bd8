"""The glTF 2.0 reader: `schema` types the JSON, `document` finds the bytes, and `reader` builds the scene."""
