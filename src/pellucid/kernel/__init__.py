"""Cast, trace and shade, written once for both back ends in the dialect that `dsl.language` describes."""
