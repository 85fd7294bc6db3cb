using System.Reflection;
using TensorInterop.Tests;

var tests = typeof(DigestTests).GetMethods(BindingFlags.Public | BindingFlags.Static);
var failed = 0;
foreach (var test in tests)
{
    try
    {
        test.Invoke(null, null);
    }
    catch (TargetInvocationException e)
    {
        failed++;
        Console.WriteLine($"{test.Name}: {e.InnerException}");
    }
}
Console.WriteLine($"{tests.Length - failed} passed, {failed} failed");
return failed == 0 ? 0 : 1;
