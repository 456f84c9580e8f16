"""What the bridge needs to say in each language. Each piece is one line, and @name stands for what is filled in."""

import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Language:
    name: str
    suffix: str  # of its files, in lower case
    install: str
    command: tuple[str, ...]  # runs the code that follows it
    serve: str  # evaluates each line of input, prints @mark and the message of any error, and then @mark alone
    version: str  # prints it, with that of the BLAS
    read: str  # sets @name to the @count doubles in @file
    write: str  # puts the numbers @value in @file, as doubles
    dense: str  # makes X from v, by columns
    sparse: str  # makes X from i, j and v
    lap: str  # evaluates @call @number times, and sets `answer` and `seconds`
    unchanged: str = ""  # whether X and y are as they were made, in a language where a function can change them
    include: str  # defines the functions of @file
    option: str  # passes @value as @name
    options: str = "@options"  # all of them, after X and y
    truth: tuple[str, str] = "false", "true"
    special: str = ""  # in a string, beyond what JSON escapes

    def literal(self, value: Any) -> str:
        if isinstance(value, bool):
            return self.truth[value]
        text = json.dumps(value, ensure_ascii=False)
        return text.replace(self.special, f"\\{self.special}") if self.special else text


R = Language(
    name="R",
    suffix=".r",
    install="get it from r-project.org, or as Debian's r-base-core",
    command=("Rscript", "--vanilla", "-e"),
    # The loop is compiled once: at the top level, R would compile it within every lap.
    serve="options(warn = 1); timed_calls <- compiler::cmpfun(function(call, n) { begun <- unclass(Sys.time()); "
    "for (k in seq_len(n)) answer <<- eval(call, globalenv()); unclass(Sys.time()) - begun }); "
    'local({ input <- file("stdin", "r"); while (length(line <- readLines(input, 1))) { '
    "tryCatch(eval(parse(text = line), globalenv()), error = function(e) message(@mark, conditionMessage(e))); "
    "flush(stdout()); message(@mark) } })",
    version='cat(format(getRversion()), basename(extSoftVersion()[["BLAS"]]), fill = TRUE)',
    read='@name <- readBin(@file, "double", @count)',
    write="writeBin(as.double(@value), @file)",
    dense="X <- matrix(v, @rows, @cols)",
    sparse="X <- Matrix::sparseMatrix(i, j, x = v, dims = c(@rows, @cols))",
    lap="seconds <- timed_calls(quote(@call), @number)",
    include="source(@file)",
    option="@name = @value",
    truth=("FALSE", "TRUE"),
)
JULIA = Language(
    name="Julia",
    suffix=".jl",
    install="get it from julialang.org, or from conda-forge",
    command=("julia", "--startup-file=no", "--color=no", "-e"),
    serve="using LinearAlgebra, SparseArrays; function timed_calls(f, X, y, n) begun = time_ns(); local a; "
    "for _ in 1:n a = f(X, y) end; a, (time_ns() - begun) / 1e9 end; for line in eachline(stdin) "
    "try Core.eval(Main, Meta.parseall(line)) catch e; println(@mark, sprint(showerror, e)) end; "
    "flush(stderr); println(@mark); flush(stdout) end",
    version='println(VERSION, " ", basename(BLAS.get_config().loaded_libs[1].libname))',
    read="@name = read!(@file, Vector{Float64}(undef, @count))",
    write="write(@file, Float64[value for value in @value])",
    dense="X = reshape(v, @rows, @cols); as_made = copy.((X, y))",
    sparse="X = sparse(Int.(i), Int.(j), v, @rows, @cols); as_made = copy.((X, y))",
    unchanged="(X, y) == as_made",
    # One function for each call, or Julia would compile it anew at every lap.
    lap="@isdefined(call_@id) || (call_@id(X, y) = @call); (answer, seconds) = timed_calls(call_@id, X, y, @number)",
    include="include(@file)",
    option="@name = @value",
    special="$",
)
OCTAVE = Language(
    name="Octave",
    suffix=".m",
    install="get it from octave.org, or as Debian's octave",
    command=("octave-cli", "--no-init-file", "--no-history", "--quiet", "--eval"),
    serve='crash_dumps_octave_core(false); while true, line_ = input("", "s"); try, eval(line_); '
    "catch error_, disp([@mark error_.message]); end; disp(@mark); fflush(stdout); end",
    version='disp([version() " " strtrim(strtok(version("-blas"), "("))]);',
    read='file_ = fopen(@file, "r"); @name = fread(file_, @count, "double"); fclose(file_);',
    write='value_ = full(@value); file_ = fopen(@file, "w"); fwrite(file_, value_, "double"); fclose(file_);',
    dense="X = reshape(v, @rows, @cols);",
    sparse="X = sparse(i, j, v, @rows, @cols);",
    lap="begun_ = tic; for k_ = 1:@number, answer = @call; end; seconds = toc(begun_);",
    # A function file is found by its name. Only a script, which has no count of arguments, is run.
    include="[folder_, name_] = fileparts(@file); addpath(folder_); try, nargin(name_); catch, source(@file); end",
    option='"@name", @value',
    options="struct(@options)",
)
LANGUAGES = {language.suffix: language for language in (R, JULIA, OCTAVE)}
