"""Builds canberra.pyx: python setup.py build_ext --inplace"""

from Cython.Build import cythonize
from setuptools import Extension, setup

import csim

extension = Extension("canberra", ["canberra.pyx"], include_dirs=[csim.get_include()])
setup(ext_modules=cythonize(extension, include_path=[csim.get_include()]))
