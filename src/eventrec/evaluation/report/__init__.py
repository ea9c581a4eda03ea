"""Self-contained HTML pages: the report on a model's scores, and the gallery of its predictions."""
