module Functional

open System

let sum (items: int[]) =
    let mutable total = 31
    for item in items do
        total <- total + item // @body
    total

let later () = task { return sum [| 1; 2; 3 |] }

[<EntryPoint>]
let main _ =
    Console.WriteLine(later().Result)
    0
