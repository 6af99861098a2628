"""PromQL for the chosen namespace that gives the same figure with one worker or many.

Only streamnb_info carries the namespace. Other series are matched to it by their target, so the
queries ask nothing of the scrape configuration.
"""

_INFO = 'streamnb_info{ns="$namespace"}'
_WINDOW = "[$__rate_interval]"


def per_worker(metric: str) -> str:
    """A gauge, once for each live worker."""
    return f"{metric} and on (job, instance) {_INFO}"


def shared(metric: str, by: str = "") -> str:
    """A gauge that every worker reads from Redis, and that a sum would multiply."""
    return _aggregate("max", by, per_worker(metric))


def sampled(metric: str, by: str = "") -> str:
    """An accuracy gauge, for the chosen sample of labels."""
    return shared(f'{metric}{{sample="$sample"}}', by)


def rate(counter: str, by: str = "") -> str:
    """Events a second over all workers, with those that died inside the window."""
    workers = f"last_over_time({_INFO}{_WINDOW})"
    return _aggregate("sum", by, f"rate({counter}{_WINDOW}) and on (job, instance) {workers}")


def quantile(share: float, histogram: str) -> str:
    return f"histogram_quantile({share}, {rate(f'{histogram}_bucket', by='le')})"


def tagged(expression: str, label: str, value: str) -> str:
    return f'label_replace({expression}, "{label}", "{value}", "", "")'


def _aggregate(operator: str, by: str, expression: str) -> str:
    return f"{operator} by ({by}) ({expression})" if by else f"{operator}({expression})"
