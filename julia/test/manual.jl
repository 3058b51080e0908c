function printed_by(code, page::Module)
    return mktemp() do path, io
        redirect_stdout(() -> include_string(page, code), io)
        close(io)
        read(path, String)
    end
end

function check_page(name::String)
    text, page = read(joinpath(@__DIR__, "..", "..", "docs", name * ".md"), String), Module()
    recipes = collect(eachmatch(r"```julia\n(.*?)```\s*```output\n(.*?)```"s, text))
    @test length(recipes) == count("```julia", text) > 0
    @testset "$name, recipe $n" for (n, (code, output)) in enumerate(recipes)
        @test printed_by(code, page) == output
    end
end

foreach(check_page, ["julia", "julia-formulas", "julia-macro", "julia-rbm"])
has_packages("the page on Flux", ["Flux"]) && check_page("julia-flux")
