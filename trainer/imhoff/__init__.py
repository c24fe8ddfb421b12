"""The trainer: plant files, estimators, selection and the report."""
