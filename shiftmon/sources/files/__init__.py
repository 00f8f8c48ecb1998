"""Files on disk or in S3: listing them, decoding each format, and a catalog of what they hold."""
