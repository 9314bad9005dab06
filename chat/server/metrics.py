"""What each process counts for Prometheus. No label names a person or a conversation."""

from prometheus_client import Counter, Gauge, Histogram

requests = Histogram(
    "threadmend_request_seconds",
    "Time taken to answer HTTP requests.",
    ["route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 5),
)
open_sockets = Gauge("threadmend_open_sockets", "Websockets that are open.")
dropped_sockets = Counter("threadmend_dropped_sockets", "Websockets dropped for not reading.")
running_replies = Gauge("threadmend_running_replies", "Replies that this process is running.")
redis_outage = Gauge("threadmend_redis_outage", "1 while this process cannot reach Redis.")
