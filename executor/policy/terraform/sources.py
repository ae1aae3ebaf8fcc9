"""What a module would have Terraform load or run, and the verdicts on that."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct, field, structs

from executor.policy.decision import Decision, of_layers
from executor.policy.terraform.patterns import (
    BUILT_IN_PROVIDER,
    PUBLIC_REGISTRIES,
    matches_any,
    provider_addresses,
    provider_listed,
)
from executor.policy.terraform.plan import ResourceChange
from executor.policy.terraform.rulebook import PROGRAM_RUNNERS
from executor.policy.terraform.rules import Engine, TerraformRules
from executor.policy.terraform.syntax import Body, Expression, SourceError, literal, parse
from executor.policy.terraform.verdicts import Layers, SiteJudge, not_listed

CONFIGURATION_SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
TEST_SUFFIXES = (".tftest.hcl", ".tftest.json", ".tofutest.hcl", ".tofutest.json")
# The blocks that belong to a provider, and what each does before any plan is judged.
_TYPED_BLOCKS = {"resource": None, "data": "read", "ephemeral": "read", "action": "invoke"}
_OTHER_BLOCKS = ("terraform", "provider", "variable", "locals", "output", "module", "check")
_KNOWN_BLOCKS = {*_TYPED_BLOCKS, *_OTHER_BLOCKS, "moved", "removed", "import", "//"}
_KNOWN_SETTINGS = {
    *("required_version", "required_providers", "provider_meta", "experiments", "language"),
    *("backend", "cloud", "encryption", "//"),
}

Kind = Literal["provider", "module", "backend", "provisioner", "key provider"]


class Use(Struct, frozen=True):
    kind: Kind
    name: str
    file: str


class ModuleCall(Struct, frozen=True):
    name: str
    source: str
    in_test: bool

    @property
    def local(self) -> bool:
        return self.source.startswith(("./", "../", ".\\", "..\\"))


class Module(Struct):
    """One folder's files, taken together."""

    uses: list[Use] = field(default_factory=list)
    calls: list[ModuleCall] = field(default_factory=list)
    reads: list[tuple[ResourceChange, str]] = field(default_factory=list)
    """Data sources, ephemeral resources and actions, each with its file."""
    backends: list[tuple[str, Body]] = field(default_factory=list)
    installation: list[object] = field(default_factory=list)
    """What `init` depends on besides `uses`."""
    faults: dict[str, str] = field(default_factory=dict)
    dynamic_blocks: set[tuple[str, str, str]] = field(default_factory=set)
    computes_region: bool = False

    @property
    def runs_programs(self) -> bool:
        runners = {("provisioner", "local-exec"), ("key provider", "external")}
        return any((use.kind, use.name) in runners for use in self.uses) or any(
            change.type in PROGRAM_RUNNERS for change, _ in self.reads
        )


def read_module(files: Mapping[str, bytes], engine: Engine) -> Module:
    """Every file is checked, whichever engine would read it. `files` is keyed by path."""
    module = Module()
    bodies = {}
    for path, content in files.items():
        try:
            bodies[path] = parse(path, content)
        except SourceError as error:
            module.faults[path] = str(error)
    # A file that this engine skips must not decide what a provider's name means.
    declared = {
        name
        for path, body in bodies.items()
        if _loaded(path, files, engine)
        for name, _ in _required_providers(body)
    }
    for path, body in bodies.items():
        reader = _FileReader(module, path, engine, declared)
        try:
            (reader.test if path.endswith(TEST_SUFFIXES) else reader.configuration)(body)
        except SourceError as error:
            module.faults[path] = str(error)
    return module


def _loaded(path: str, files: Mapping[str, bytes], engine: Engine) -> bool:
    for suffix in (".tf", ".tf.json"):
        if path.endswith(suffix):
            return engine == "terraform" or path[: -len(suffix)] + suffix.replace("tf", "tofu") not in files
    return engine == "tofu" and path.endswith(CONFIGURATION_SUFFIXES)


def _required_providers(body: Body) -> Iterator[tuple[str, object]]:
    for settings in body.bodies("terraform"):
        for block in settings.bodies("required_providers"):
            yield from (pair for pair in block.pairs if pair[0] != "//")


def _plain(value: object, what: str) -> str:
    text = literal(value)
    if text is None:
        raise SourceError(f"{what} must be a plain string, so that it can be checked")
    return text


def _dynamic_blocks(value: object) -> Iterator[str]:
    if isinstance(value, Body):
        yield from (label for (label,), _ in value.blocks("dynamic", 1))
        value = [inner for _, inner in value.pairs]
    for inner in value if isinstance(value, list) else ():
        yield from _dynamic_blocks(inner)


def _is_plain_or_a_variable(value: object) -> bool:
    text = value.text if isinstance(value, Expression) else str(value)
    return literal(value) is not None or bool(re.fullmatch(r"var\.[\w-]+|\$\{var\.[\w-]+\}", text))


class _FileReader(Struct):
    module: Module
    path: str
    engine: Engine
    declared: set[str]

    def configuration(self, body: Body) -> None:
        self._expect(body, _KNOWN_BLOCKS)
        for settings in body.bodies("terraform"):
            self._settings(settings)
        for name, requirement in _required_providers(body):
            self._requirement(name, requirement)
        for (name,), block in body.blocks("provider", 1):
            self._implied_provider(name)
            self.module.installation += block.values("version")
            self.module.computes_region |= not all(map(_is_plain_or_a_variable, block.values("region")))
        for (name,), block in body.blocks("module", 1):
            self._module_call(name, block)
        for holder in (body, *(check for _, check in body.blocks("check", 1))):
            for kind in _TYPED_BLOCKS:
                for (type_name, name), block in holder.blocks(kind, 2):
                    self._typed_block(kind, type_name, name, block)
        for block in body.bodies("removed"):
            self._provisioners(block)

    def test(self, body: Body) -> None:
        for (name,), run in body.blocks("run", 1):
            for block in run.bodies("module"):
                self._module_call(name, block)

    def _use(self, kind: Kind, name: str) -> None:
        self.module.uses.append(Use(kind, name, self.path))

    def _expect(self, body: Body, known: set[str]) -> None:
        for name, _ in body.pairs:
            if name not in known:
                raise SourceError(f"{name!r} is not a block or setting that executor can check")

    def _settings(self, settings: Body) -> None:
        self._expect(settings, _KNOWN_SETTINGS)
        self.module.installation.append(settings)
        backends = [(name, block) for (name,), block in settings.blocks("backend", 1)]
        backends += [
            ("cloud", each if isinstance(each, Body) else Body()) for each in settings.values("cloud")
        ]
        self.module.backends += backends
        for name, _ in backends:
            self._use("backend", name)
        for encryption in settings.bodies("encryption"):
            for (name, _), _block in encryption.blocks("key_provider", 2):
                self._use("key provider", name)
            if any(name == "external" for (name, _), _block in encryption.blocks("method", 2)):
                self._use("key provider", "external")

    def _requirement(self, name: str, requirement: object) -> None:
        if isinstance(requirement, Expression):
            raise SourceError(f"the requirement for provider {name} must be written out")
        sources = requirement.values("source") if isinstance(requirement, Body) else []
        for source in sources:
            self._provider(_plain(source, f"the source of provider {name}"))
        if not sources:
            self._provider(name)

    def _implied_provider(self, name: str) -> None:
        if name not in self.declared:
            self._provider(name)

    def _provider(self, source: str) -> None:
        addresses = [BUILT_IN_PROVIDER] if source == "terraform" else provider_addresses(source)
        by_engine = addresses[-1] if self.engine == "tofu" else addresses[0]
        self._use("provider", by_engine)

    def _module_call(self, name: str, block: Body) -> None:
        self.module.installation += block.values("version")
        in_test = self.path.endswith(TEST_SUFFIXES)
        for source in block.values("source"):
            call = ModuleCall(name, _plain(source, f"the source of module {name}"), in_test)
            self.module.calls.append(call)
            if not call.local:
                self._use("module", call.source)

    def _typed_block(self, kind: str, type_name: str, name: str, block: Body) -> None:
        for chosen in block.values("provider") or [type_name.split("_")[0]]:
            reference = chosen.text if isinstance(chosen, Expression) else str(chosen)
            self._implied_provider(reference.split(".")[0].strip())
        self._provisioners(block)
        self.module.dynamic_blocks |= {(type_name, name, label) for label in _dynamic_blocks(block)}
        if action := _TYPED_BLOCKS[kind]:
            self.module.reads.append(
                (ResourceChange(f"{kind}.{type_name}.{name}", type_name, (action,)), self.path)
            )
        if type_name == "terraform_remote_state":
            for backend in block.values("backend") or [None]:
                self._use("backend", _plain(backend, f"the backend of {type_name}.{name}"))

    def _provisioners(self, block: Body) -> None:
        for (name,), _ in block.blocks("provisioner", 1):
            self._use("provisioner", name)


def judge_module(layers: Layers, module: Module) -> Iterator[Decision]:
    """Whatever it would load that is not allowed."""
    for path, fault in module.faults.items():
        yield Decision("deny", path, f"It cannot be checked: {fault}.")
    for use in module.uses:
        if (decision := judge_use(layers, use)).verdict == "deny":
            yield decision


def judge_reads(judge: SiteJudge, module: Module, address: str) -> Iterator[Decision]:
    """Whatever is not plainly allowed. `address` is empty for the root module, else like `module.db.`."""
    for change, path in module.reads:
        decision = judge.change(structs.replace(change, address=address + change.address))
        # An action waits for the apply, so the plan is where it is asked about.
        if decision.verdict == "deny" or (decision.verdict == "ask" and change.actions == ("read",)):
            yield structs.replace(decision, subject=f"{decision.subject} in {path}")


def judge_use(layers: Layers, use: Use) -> Decision:
    name = use.name
    for host in PUBLIC_REGISTRIES:
        name = name.removeprefix(f"{host}/")
    subject, key = f"{use.kind} {name} in {use.file}", f"{use.kind.replace(' ', '_')}s"
    return of_layers(
        Decision("allow", subject) if _listed(rules, use) else not_listed(subject, key) for rules in layers
    )


def _listed(rules: TerraformRules, use: Use) -> bool:
    match use.kind:
        case "provider":
            return provider_listed(rules.providers, use.name)
        case "module":
            # `acme/*` must not match a path that climbs out of it again.
            climbs = ".." in use.name or "%2e" in use.name.lower()
            return use.name in rules.modules or (not climbs and matches_any(rules.modules, use.name))
        case "backend":
            return use.name in ("local", *rules.backends)
        case "provisioner":
            return use.name in rules.provisioners
        case "key provider":
            return use.name in rules.key_providers
