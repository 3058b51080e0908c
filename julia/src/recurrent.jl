"""
    y, h = rnn(x, h0, weights; relu=false, bidirectional=false, time_first=false, lengths=nothing,
               dropout=0, seed)

`x` is (features, batch, steps), or with `time_first` (features, steps, batch). A state is (hidden,
batch, layers × directions), and `nothing` starts from zeros. For each layer, and in it for each
direction, `weights` has the input's matrix (features, hidden), the state's (hidden, hidden) and, if
there are biases, one for each.
"""
function rnn(x, h0, weights; options...)
    y, h = evaluate(rnn, (x, h0, weights), options)
    return typed(y, x, h0, first(weights)), typed(h, x, h0, first(weights))
end

"`rnn`, written into the tuple `(y, h)`."
rnn!(results::Tuple, x, h0, weights; options...) = evaluate(rnn, (x, h0, weights), options, results)

"""
    y, h = gru(x, h0, weights; options...)

As [`rnn`](@ref). The last axis of each weight holds the reset, update and new gates in turn.
"""
function gru(x, h0, weights; options...)
    y, h = evaluate(gru, (x, h0, weights), options)
    return typed(y, x, h0, first(weights)), typed(h, x, h0, first(weights))
end

"`gru`, written into the tuple `(y, h)`."
gru!(results::Tuple, x, h0, weights; options...) = evaluate(gru, (x, h0, weights), options, results)

"""
    y, h, c = lstm(x, h0, c0, weights; options...)

As [`rnn`](@ref). The last axis of each weight holds the input, forget, cell and output gates.
"""
function lstm(x, h0, c0, weights; options...)
    y, h, c = evaluate(lstm, (x, h0, c0, weights), options)
    return map(result -> typed(result, x, h0, c0, first(weights)), (y, h, c))
end

"`lstm`, written into the tuple `(y, h, c)`."
function lstm!(results::Tuple, x, h0, c0, weights; options...)
    return evaluate(lstm, (x, h0, c0, weights), options, results)
end

const Recurrent = Union{typeof(rnn),typeof(gru),typeof(lstm)}

result_count(op::Recurrent) = op === lstm ? 3 : 2

operands(::Recurrent, arguments::Tuple) = Any[Base.front(arguments)..., last(arguments)...]

function regroup(::Recurrent, arguments::Tuple, tangents::Vector{Any})
    weights = tangents[length(arguments):end]
    return Any[tangents[1:length(arguments)-1]...,
               last(arguments) isa Tuple ? Tuple(weights) : map(identity, weights)]
end

function recurrent_options(scope::Scope, relu; bidirectional=false, time_first=false,
                           lengths=nothing, dropout=0, seed=dropout_seed(dropout))
    return CRecurrentOptions(sizeof(CRecurrentOptions), lend(scope, lengths), dropout, seed % Int64,
                             bidirectional, time_first, relu)
end

function launch(::typeof(rnn), scope, places, x, h0, weights...; relu=false, options...)
    settings = recurrent_options(scope, relu; options...)
    @checked ricci_rnn(x::Pointer, h0::Pointer, Pointer[weights...]::Ptr{Pointer},
                       length(weights)::Int32, settings::Ref{CRecurrentOptions},
                       places[1]::Ref{Pointer}, places[2]::Ref{Pointer})
end

function launch(::typeof(gru), scope, places, x, h0, weights...; options...)
    settings = recurrent_options(scope, false; options...)
    @checked ricci_gru(x::Pointer, h0::Pointer, Pointer[weights...]::Ptr{Pointer},
                       length(weights)::Int32, settings::Ref{CRecurrentOptions},
                       places[1]::Ref{Pointer}, places[2]::Ref{Pointer})
end

function launch(::typeof(lstm), scope, places, x, h0, c0, weights...; options...)
    settings = recurrent_options(scope, false; options...)
    @checked ricci_lstm(x::Pointer, h0::Pointer, c0::Pointer, Pointer[weights...]::Ptr{Pointer},
                        length(weights)::Int32, settings::Ref{CRecurrentOptions},
                        places[1]::Ref{Pointer}, places[2]::Ref{Pointer}, places[3]::Ref{Pointer})
end
