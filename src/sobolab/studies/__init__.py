"""The built-in studies, and the public API for writing a study. See docs/extending.md."""

from typing import TYPE_CHECKING

from sobolab.source.references import export_lazily

if TYPE_CHECKING:
    from sobolab.artifacts.measurement import Measurement as Measurement
    from sobolab.artifacts.measurement import fit_evidence as fit_evidence
    from sobolab.artifacts.measurement import replayed_by as replayed_by
    from sobolab.designs.domains import radius_for as radius_for
    from sobolab.plotting import theme as theme
    from sobolab.plotting.slopes import best_of as best_of
    from sobolab.plotting.slopes import log_slope as log_slope
    from sobolab.plotting.slopes import mean_over_replicates as mean_over_replicates
    from sobolab.studies.shared.claims import Claim as Claim
    from sobolab.studies.shared.claims import around as around
    from sobolab.studies.shared.claims import claims_table as claims_table
    from sobolab.studies.shared.claims import shown_in as shown_in
    from sobolab.studies.shared.claims import spans as spans
    from sobolab.studies.shared.settings import Count as Count
    from sobolab.studies.shared.settings import Dimensions as Dimensions
    from sobolab.studies.shared.settings import Function as Function
    from sobolab.studies.shared.settings import KernelName as KernelName
    from sobolab.studies.shared.settings import Positive as Positive
    from sobolab.studies.shared.settings import Section as Section
    from sobolab.studies.shared.settings import Size as Size
    from sobolab.studies.shared.settings import Sizes as Sizes
    from sobolab.studies.shared.study import Listing as Listing
    from sobolab.studies.shared.study import Study as Study
    from sobolab.studies.shared.study import Summary as Summary
    from sobolab.studies.shared.study import exhibit as exhibit
    from sobolab.studies.shared.worst_case.exact import (
        compute_worst_case_risk as compute_worst_case_risk,
    )

export_lazily(__name__)
