Imports System
Imports System.Collections.Generic
Imports System.Threading.Tasks

Public Class Basket
    Private field As Integer = 7

    Function Total(argument As Integer) As Integer
        Dim outer = 30
        Dim plain = "text"
        Dim add = Function(amount As Integer)
                      Return amount + outer + argument + field ' // @lambda
                  End Function
        Return add(2) ' // @method
    End Function

    Iterator Function Count(limit As Integer) As IEnumerable(Of Integer)
        Dim sum = field
        For index = 1 To limit
            Yield sum + index ' // @iterator
        Next
    End Function

    Async Function Wait(label As String) As Task
        Dim before = field
        Dim read = Function() before
        Await Task.Yield()
        GC.KeepAlive(label) ' // @async
    End Function

    Shared Sub Main()
        Dim basket As New Basket
        basket.Total(1)
        For Each item In basket.Count(1)
        Next
        basket.Wait("tag").Wait()
    End Sub
End Class
