"""Build the compiled core: each vectorised source once per instruction set."""

import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

VECTORISED = ("core", "likelihood", "ode")
# Cython's support for typed arrays takes longer to compile than any kernel, so they share one copy.
MEMORYVIEWS = "wasabi._kernels.memoryviews"

MSVC = sysconfig.get_platform().startswith("win")
# No fused or reordered arithmetic: every instruction set must give the same bits.
EXACT_FLAGS = (
    ["/O2", "/fp:precise"]
    if MSVC
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
)
# Jamming two turns of a loop spills its sums from the registers, at twice the time.
GCC_FLAGS = ["-fno-loop-unroll-and-jam"]
INSTRUCTION_SETS = {"baseline": []}
# ARCHFLAGS can make an Intel Mac compile for Arm too, where these flags are errors.
if sysconfig.get_platform().endswith("-x86_64") and "arm64" not in os.environ.get("ARCHFLAGS", ""):
    INSTRUCTION_SETS["avx2"] = ["-mavx2"]
    INSTRUCTION_SETS["avx512"] = [
        *(f"-mavx512{part}" for part in ("f", "dq", "bw", "vl")),
        "-mprefer-vector-width=512",
    ]

DIRECTIVES = {
    "language_level": 3,
    "boundscheck": os.environ.get("WASABI_BOUNDSCHECK") == "1",
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}


def extensions(source: Path) -> list[Extension]:
    """The modules that one Cython source is compiled into."""
    variants = {f"wasabi._kernels.{name}": flags for name, flags in INSTRUCTION_SETS.items()}
    packages = variants if source.stem in VECTORISED else {"wasabi._kernels": []}
    return [
        Extension(
            f"{package}.{source.stem}", [source.as_posix()], extra_compile_args=EXACT_FLAGS + flags
        )
        for package, flags in packages.items()
    ]


class BuildKernels(build_ext):
    """Translate each source once, and compile in parallel, with OpenMP where there is one."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        self.force = True  # What an earlier build left may have had other flags.

    def build_extensions(self) -> None:
        compile_flags, link_flags = self.openmp_flags()
        if not MSVC and self.builds("int main(void) { return 0; }", GCC_FLAGS, []):
            compile_flags += GCC_FLAGS
        translated = {}
        for module in self.extensions:
            name = module.name.rpartition(".")[2]
            if name not in translated:
                translated[name] = self.translate(name, module.sources)
            # A copy each, because object files are named after their source.
            copy = Path(self.build_temp, f"{module.name.replace('.', '_')}.c")
            module.sources = [str(shutil.copy(translated[name], copy))]
            module.extra_compile_args += compile_flags
            module.extra_link_args += link_flags
        super().build_extensions()

    def translate(self, name: str, sources: list[str]) -> str:
        """Write a module's C source, and return its path."""
        (module,) = cythonize(
            Extension(f"wasabi._kernels.{name}", sources),
            build_dir=self.build_temp,
            include_path=["src_c"],
            compiler_directives=DIRECTIVES,
            shared_utility_qualified_name=MEMORYVIEWS,
            force=True,
        )
        return module.sources[0]

    def openmp_flags(self) -> tuple[list[str], list[str]]:
        """Flags for compiling and for linking: none, unless a small OpenMP program builds."""
        if os.environ.get("WASABI_OPENMP") == "0":
            return [], []
        compile_flags, link_flags = (["/openmp"], []) if MSVC else (["-fopenmp"], ["-fopenmp"])
        program = "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }"
        if self.builds(program, compile_flags, link_flags):
            return compile_flags, link_flags
        self.warn("this compiler has no OpenMP: each kernel call will use one thread")
        return [], []

    def builds(self, program: str, compile_flags: list[str], link_flags: list[str]) -> bool:
        """Whether the compiler takes this C program with these flags."""
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(f"{program}\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=compile_flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=link_flags)
            except CCompilerError:
                return False
        return True


if __name__ == "__main__":
    kernels = [
        module for path in sorted(Path("src_c").glob("*.pyx")) for module in extensions(path)
    ]
    setup(
        ext_modules=[Extension(MEMORYVIEWS, [], extra_compile_args=[*EXACT_FLAGS]), *kernels],
        cmdclass={"build_ext": BuildKernels},
    )
