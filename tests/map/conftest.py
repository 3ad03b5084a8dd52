import pytest

from tests.support.repository import write

SHOP = {
    "setup.py": """
        from setuptools import setup
        setup(name="shop", entry_points={"console_scripts": ["shop = shop.cli:main"]})
    """,
    "shop/__init__.py": "from shop.api import Basket, total\n",
    "shop/api.py": "from shop._exports import *\ntotal = add_up\n",
    "shop/_exports.py": "from .pricing import Basket, sum_prices as add_up\n",
    "shop/pricing.py": """
        import collections
        from shop.rates import TAX

        def sum_prices(prices):
            assert isinstance(prices, collections.Iterable)
            return sum(prices) * TAX

        class Basket:
            def weigh(self):
                return 1
    """,
    "shop/pricing_old.py": """
        import collections

        def sum_prices(prices):
            return isinstance(prices, collections.Iterable)

        class Basket:
            pass
    """,
    "shop/rates.py": """
        import imp
        import json

        with open("data/rates.json") as file:
            RATES = json.load(file)
        TAX = RATES["tax"]
    """,
    "shop/data/rates.json": '{"tax": 1.2}',
    "docs/rates.json": "{}",
    "shop/cli.py": """
        import shop

        def main(parcel):
            basket = shop.Basket()
            print shop.total([1]), basket.weigh()
            return parcel.weigh()
    """,
    "shop/report.py": "def total():\n    return 0\n\nZERO = total()\n",
    "tests/test_cli.py": "from shop.cli import main\n\ndef test_main():\n    main(None)\n",
    "tests/test_pricing.py": """
        from shop import total

        def test_total():
            assert total(xrange(1)) == 0

        def test_nothing():
            assert 1
    """,
}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return write(tmp_path_factory.mktemp("shop"), SHOP)
