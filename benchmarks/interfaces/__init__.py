"""Every feature through each interface that offers it, beside a plain baseline."""
