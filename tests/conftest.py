def pytest_addoption(parser):
    parser.addoption(
        "--check-outputs",
        action="store_true",
        help="also compare each notebook's stored text with the fresh run's; "
        "other versions of NumPy or scikit-learn may print other digits",
    )
