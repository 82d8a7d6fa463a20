"""Update rules: what adapts the filter at every sample."""
