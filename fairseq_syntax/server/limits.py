"""The limits on requests."""

MAX_CHARACTERS, MAX_TEXT_BYTES, MAX_FILE_BYTES = 100_000, 2**20, 20 * 2**20
MAX_PENDING_REQUESTS, MAX_PENDING_BYTES = 256, 2**26
MAX_FIELD_COUNT = 10_000

SMALL_BODY_BYTES = 2**16
"""A body up to this size is accepted even if uploads have filled `MAX_PENDING_BYTES`."""

UPLOAD_TIMEOUT_SECONDS, MIN_UPLOAD_BYTES_PER_SECOND = 20.0, 2**12

LIMITS_MESSAGE = (
    f"A request is limited to {MAX_CHARACTERS:,} characters or a file of {MAX_FILE_BYTES >> 20} "
    f"MiB, and the queue to {MAX_PENDING_REQUESTS} requests and {MAX_PENDING_BYTES >> 20} MiB."
)
