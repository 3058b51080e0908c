"""
    save_rbm(path, rbm; overwrite=false)

Writes a checkpoint in the safetensors format, whatever the name, and gives `path`.
"""
function save_rbm(path::AbstractString, rbm::AbstractRBM; overwrite::Bool=false)
    ispath(path) && !(overwrite && isfile(path)) &&
        refuse("save_rbm: ", path, " exists\n  pass overwrite=true to replace a file")
    # The library asks for its own ending, where programs for HDF5 have another.
    written = endswith(path, ".safetensors") ? path : "$path.$(getpid()).$(time_ns()).safetensors"
    with_lent((_, lent) -> @checked(ricci_rbm_save(lent::Pointer, written::Cstring)), checked(rbm))
    written == path || mv(written, path; force=true)
    return path
end

"The arrays of a checkpoint's machine by their names, in order and with their axes reversed."
function saved_arrays(path::AbstractString, home::Device)
    made, arrays = Ref(C_NULL), Pair{String,Any}[]
    @checked ricci_rbm_load(path::Cstring, home.handle::Pointer, made::Ref{Pointer})
    try
        with_scope(home; reversed=true) do scope
            for position in Iterators.countfrom(0)
                name = @unchecked ricci_rbm_tensor_name(made[]::Pointer, position::Int32)::Cstring
                name == C_NULL && break
                found = Ref(C_NULL)
                @checked ricci_rbm_tensor(made[]::Pointer, name::Cstring, found::Ref{Pointer})
                push!(arrays, unsafe_string(name) => take(scope, hold(scope, found[])))
            end
        end
    finally
        @unchecked ricci_rbm_free(made[]::Pointer)::Cvoid
    end
    return arrays
end

function saved_machine(path::AbstractString, home::Device, finish)
    arrays = saved_arrays(path, home)
    function layer(side)
        own = filter(startswith(side) ∘ first, arrays)
        return Layer(Symbol(split(first(own[1]), '.')[2]), last.(own)...)
    end
    w, others... = [array for (name, array) in arrays if !occursin('.', name)]
    bare = RBM(layer("visible."), layer("hidden."), w)
    return assemble(finish(bare.visible), finish(bare.hidden), bare.w, others...)
end

"""
    load_rbm(path; device="cpu")

The plain, centred or standardised machine in a checkpoint of any of Ricci's languages.
"""
load_rbm(path::AbstractString; device="cpu") = saved_machine(path, Device(device), typed)

"""
    RBM(path; device="cpu")

The plain machine of a checkpoint, with [`Layer`](@ref)s.
"""
RBM(path::AbstractString; device="cpu") = uncenter(saved_machine(path, Device(device), identity))
