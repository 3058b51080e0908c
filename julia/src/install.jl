"Where `install` puts the library."
install_prefix() = joinpath(first(DEPOT_PATH), "ricci")

"""
    Ricci.install()

Builds the library from the repository that this package came from, into Julia's depot. It takes
about ten minutes on two cores. Run it again after an update of the package.
"""
function install()
    mktempdir() do scratch
        source = source_folder(scratch)
        build = joinpath(scratch, "build")
        run(`make -C $source install BUILD=$build PREFIX=$(install_prefix())`)
    end
    return install_prefix()
end

# Pkg keeps only the package's own folder of a repository.
function source_folder(scratch::String)
    checkout = dirname(pkgdir(Ricci))
    isfile(joinpath(checkout, "include", "ricci.h")) && return checkout
    url, revision = origin()
    run(`git clone --quiet -- $url $scratch`)
    run(`git -C $scratch checkout --quiet $revision`)
    return scratch
end

function origin()
    for project in filter(isfile, Base.load_path())
        manifest = Base.project_file_manifest_path(project)
        manifest === nothing && continue
        for entry in get(get(TOML.parsefile(manifest), "deps", Dict()), "Ricci", ())
            haskey(entry, "repo-url") && return entry["repo-url"], get(entry, "repo-rev", "HEAD")
        end
    end
    refuse("this package was not added from a repository\n  run `make install` in a checkout")
end
