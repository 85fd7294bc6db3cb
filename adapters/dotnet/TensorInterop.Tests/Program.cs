using System.Reflection;

// Every public static method of a class named *Tests is a test. Each runs in an empty folder, which is kept
// if an argument says where.
var tests = Assembly.GetExecutingAssembly().GetExportedTypes()
    .Where(type => type.Name.EndsWith("Tests"))
    .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
    .ToList();
var scratch = args is [var kept] ? Directory.CreateDirectory(kept) : Directory.CreateTempSubdirectory("interop-tests-");
var failed = 0;
foreach (var test in tests)
{
    Environment.CurrentDirectory = scratch.CreateSubdirectory(test.Name).FullName;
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
Environment.CurrentDirectory = AppContext.BaseDirectory;
if (args is not [_])
{
    scratch.Delete(recursive: true);
}
Console.WriteLine($"{tests.Count - failed} passed, {failed} failed");
return failed == 0 ? 0 : 1;
