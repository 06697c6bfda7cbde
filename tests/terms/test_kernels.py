import _thread
import operator
from functools import partial

import pytest

from fsframework.terms.kernels import ROW_FUNCTION, addresses_of


def test_an_interrupt_that_arrives_in_compiled_code_is_not_lost():
    def interrupt_and_call_back():
        with addresses_of(ROW_FUNCTION, lambda *_: 1.0) as (address,):
            callback = partial(ROW_FUNCTION(address), 0, 0, 0.0, 0.0, 0)
            list(map(operator.call, [_thread.interrupt_main, callback]))  # no Python runs in between

    with pytest.raises(KeyboardInterrupt):
        interrupt_and_call_back()
