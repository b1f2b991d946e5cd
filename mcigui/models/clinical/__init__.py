"""The SVM of Grassi and others (2019) on tables of clinical predictors."""
