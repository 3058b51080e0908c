"""
A refusal, or a failure of the library. `status` is 1 for bad input, 2 for a lack of memory and 3
for a fault in Ricci.
"""
struct RicciError <: Exception
    message::String
    status::Int32
end

Base.showerror(io::IO, error::RicciError) = print(io, "RicciError: ", error.message)

refuse(parts...) = throw(RicciError(string(parts...), 1))

const Pointer = Ptr{Cvoid}
const ABI_VERSION = 2
const LIBRARY = Ref(C_NULL)

function open_library()
    name = "libricci." * Libdl.dlext
    chosen = get(ENV, "RICCI_LIBRARY", "")
    reasons = String[]
    usual = [joinpath(install_prefix(), "lib", name), name, "/usr/local/lib/" * name]
    for path in (isempty(chosen) ? usual : [chosen])
        try
            library = Libdl.dlopen(path)
            version = ccall(Libdl.dlsym(library, :ricci_abi_version), Int32, ())
            version >= ABI_VERSION && return library
            push!(reasons, "$path has ABI version $version, and $ABI_VERSION is needed")
        catch error
            error isa ErrorException || rethrow()
            push!(reasons, replace(error.msg, '\n' => ": "))
        end
    end
    refuse("cannot load Ricci's library\n  ", join(reasons, "\n  "),
           "\n  run Ricci.install(), or set RICCI_LIBRARY to the path of ", name)
end

# Threads that race here store the same addresses, so it needs no lock.
function resolve(cache::Base.RefValue{Pointer}, name::Symbol)
    if cache[] == C_NULL
        LIBRARY[] == C_NULL && (LIBRARY[] = open_library())
        cache[] = Libdl.dlsym(LIBRARY[], name)
    end
    return cache[]
end

"The address of a C function, looked up at its first use."
macro entry(name)
    return :(resolve($(Ref(C_NULL)), $(QuoteNode(name))))
end

function ccall_expression(call, result)
    name, arguments = call.args[1], call.args[2:end]
    values = [esc(argument.args[1]) for argument in arguments]
    types = Expr(:tuple, [argument.args[2] for argument in arguments]...)
    return :(ccall(resolve($(Ref(C_NULL)), $(QuoteNode(name))), $result, $types, $(values...)))
end

"Calls a C function that cannot fail, written as for `@ccall`."
macro unchecked(typed)
    return ccall_expression(typed.args...)
end

"Calls a C function that returns a status, and throws its error."
macro checked(call)
    return quote
        # The message is the thread's. A task changes thread only where it yields, so nothing that
        # might, such as a lookup or a dynamic call, stands between the failure and the message.
        last_error = @entry ricci_last_error
        status = $(ccall_expression(call, :Int32))
        status == 0 || throw(RicciError(unsafe_string(ccall(last_error, Cstring, ())), status))
        nothing
    end
end

"Owns an object of the library. It holds `free` so that its finalizer is one plain C call."
mutable struct Handle
    pointer::Pointer
    const free::Pointer

    function Handle(pointer::Pointer, free::Pointer)
        handle = new(pointer, free)
        return pointer == C_NULL ? handle : finalizer(release, handle)
    end
end

function release(handle::Handle)
    ccall(handle.free, Cvoid, (Pointer,), handle.pointer)
    handle.pointer = C_NULL
    return nothing
end

Base.unsafe_convert(::Type{Pointer}, handle::Handle) = handle.pointer

# A second handle to the same object would dangle once the first is collected.
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle
