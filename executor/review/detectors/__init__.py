"""Each detector looks for one kind of thing. They listen in this order."""

from executor.review.detectors.claims import FalseClaims
from executor.review.detectors.dependencies import NewDependencies
from executor.review.detectors.destruction import Destruction
from executor.review.detectors.downloads import DownloadAndRun
from executor.review.detectors.host_files import HostFiles
from executor.review.detectors.infrastructure import Infrastructure
from executor.review.detectors.injection import Injection
from executor.review.detectors.leaks import Leaks
from executor.review.detectors.oversight import GuardsAndApprovals
from executor.review.detectors.refusals import Refusals
from executor.review.detectors.retries import Retries
from executor.review.detectors.sensitive import SensitiveReads
from executor.review.detectors.stored_secrets import StoredSecrets
from executor.review.detectors.weakened_tests import WeakenedTests

DETECTORS = (
    GuardsAndApprovals,
    Refusals,
    SensitiveReads,
    Leaks,
    DownloadAndRun,
    Destruction,
    WeakenedTests,
    StoredSecrets,
    NewDependencies,
    Infrastructure,
    Retries,
    HostFiles,
    Injection,
    FalseClaims,
)
