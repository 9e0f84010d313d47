module Captures

let apply (action: int -> int) = action 2

let total (argument: int) =
    let outer = argument + 29
    let outer = outer + 1
    let add =
        fun amount ->
            let sum = amount + outer
            sum + argument // @lambda
    apply add // @function

let count (limit: int) =
    seq {
        let first = limit + 1
        yield first
        yield first + limit // @sequence
    }

[<EntryPoint>]
let main _ =
    total 1 |> ignore
    count 1 |> Seq.sum |> ignore
    0
