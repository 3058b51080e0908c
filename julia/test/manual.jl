function printed_by(code, page::Module)
    return mktemp() do path, io
        redirect_stdout(() -> include_string(page, code), io)
        close(io)
        read(path, String)
    end
end

let text = read(joinpath(@__DIR__, "..", "..", "docs", "julia.md"), String), page = Module()
    recipes = collect(eachmatch(r"```julia\n(.*?)```\s*```output\n(.*?)```"s, text))
    @test length(recipes) == count("```julia", text) > 0
    @testset "recipe $n" for (n, (code, output)) in enumerate(recipes)
        @test printed_by(code, page) == output
    end
end
