<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>tensorinterop</groupId>
  <artifactId>tensor-interop-modules</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>Builds the Java libraries together. Neither inherits from it.</description>

  <modules>
    <module>jvm</module>
    <module>jvm-onnx</module>
  </modules>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>
</project>
