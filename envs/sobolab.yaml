# Written by envs/from_lock.py. The libraries come from PyPI, exactly as locked.
channels:
  - conda-forge
variables:
  SOBOLAB_PYTHON: python
dependencies:
  - python=3.14
  - pip
  - pip:
      - annotated-types==0.9.0
      - cloudpickle==3.1.3
      - contourpy==1.4.0
      - cycler==0.12.1
      - et-xmlfile==2.0.0
      - filelock==4.8.0
      - fonttools==4.69.1
      - jinja2==3.1.6
      - joblib==1.6.0
      - kiwisolver==1.5.1
      - latex2mathml==3.81.1
      - llvmlite==0.50.0
      - markupsafe==3.0.4
      - matplotlib==3.11.2
      - narwhals==2.31.0
      - numba==0.68.1
      - numpy==2.5.5
      - openpyxl==3.1.5
      - packaging==25.0
      - pandas==3.1.2
      - pillow==13.1.0
      - platformdirs==4.17.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pydantic-core==2.50.5
      - pygments==2.21.1
      - pyparsing==3.3.4
      - python-calamine==0.12.0
      - python-dateutil==4.0.0
      - pyyaml==6.0.5
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - seaborn==0.13.2
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - typing-extensions==4.16.0
      - typing-inspection==0.4.5
      - tzdata==2026.6
