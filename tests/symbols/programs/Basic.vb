Imports System
Imports System.Threading.Tasks
Imports Text = System.Text
Imports <xmlns:shop="urn:shop">

Module Basic
    Function Sum(items As Integer()) As Integer
        Const Opening As Date = #1/2/2000#
        Dim total = Opening.Day + 29
        For Each item As Integer In items
            total += item ' @body
        Next
        Return total
    End Function

    Async Function Later() As Task
        Await Task.Yield()
    End Function

    Sub Main()
        Later().Wait()
        Console.WriteLine(Sum({1, 2, 3}))
    End Sub
End Module
