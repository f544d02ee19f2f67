"""Build the compiled core: each vectorised source once per instruction set."""

import os
import platform
import shutil
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

VECTORISED = ("core", "likelihood", "ode")
MSVC = platform.system() == "Windows"

# No fused or reordered arithmetic: every instruction set must give the same bits.
EXACT_FLAGS = (
    ["/O2", "/fp:precise"]
    if MSVC
    else ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
)
INSTRUCTION_SETS = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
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
    """Translate one Cython source, and return a module for each of its instruction sets."""
    name = source.stem
    (module,) = cythonize(
        Extension(f"wasabi._kernels.{name}", [source.as_posix()], extra_compile_args=EXACT_FLAGS),
        build_dir="build",
        include_path=["src_c"],
        compiler_directives=DIRECTIVES,
    )
    if name not in VECTORISED:
        return [module]
    translated = Path(module.sources[0])
    return [
        Extension(
            f"wasabi._kernels.{instructions}.{name}",
            # A copy each, because object files are named after their source.
            [shutil.copy2(translated, translated.with_stem(f"{name}_{instructions}").as_posix())],
            extra_compile_args=EXACT_FLAGS + flags,
        )
        for instructions, flags in INSTRUCTION_SETS.items()
    ]


class BuildKernels(build_ext):
    """Compile in parallel, with OpenMP where the compiler has it."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self) -> None:
        compile_flags, link_flags = (["/openmp"], []) if MSVC else (["-fopenmp"], ["-fopenmp"])
        if os.environ.get("WASABI_OPENMP") != "0" and self.links(compile_flags, link_flags):
            for module in self.extensions:
                module.extra_compile_args = module.extra_compile_args + compile_flags
                module.extra_link_args = module.extra_link_args + link_flags
        super().build_extensions()

    def links(self, compile_flags: list[str], link_flags: list[str]) -> bool:
        """Whether a small OpenMP program builds with these flags."""
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text("#include <omp.h>\nint main(void) { return omp_get_max_threads(); }\n")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=compile_flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=link_flags)
            except CCompilerError:
                return False
        return True


if __name__ == "__main__":
    sources = sorted(Path("src_c").glob("*.pyx"))
    setup(
        ext_modules=[module for source in sources for module in extensions(source)],
        cmdclass={"build_ext": BuildKernels},
    )
